"""One module for each page of the dashboard, or for a part of one."""
