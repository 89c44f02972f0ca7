"""Tables, reports and escaping."""
