"""From a file or a DataFrame to a coded table that is ready to study."""
