"""What keeps a remedy from changing a result."""
