"""The movement rules: small compiled functions over arrays, shared by both engines."""
