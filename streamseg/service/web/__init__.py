"""The web port: who gets in, and the page, whose own files are in `static/`.

The service holds the page's state, and each open page is a view of it.
"""
