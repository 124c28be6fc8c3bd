"""What a signed-in user may do. Every permission check is here."""
