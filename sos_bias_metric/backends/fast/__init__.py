"""The fast backend: a stock model with shortcuts, each checked against the plain backend."""
