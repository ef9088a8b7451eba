"""What several families of methods share, beyond the public plugin API."""
