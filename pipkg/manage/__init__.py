"""Plans that change a scope, and the one function that applies them."""
