"""Hook specifications, value types, option declarations and errors."""
