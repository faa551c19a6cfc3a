"""CSV exports and HTML pages."""
