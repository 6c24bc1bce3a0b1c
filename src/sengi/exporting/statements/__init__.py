"""A blueprint as statements, in the syntax that C and JavaScript share."""
