"""From a file to a DataFrame to a Sample."""
