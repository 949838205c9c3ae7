"""`farhand web`: a page on loopback, and its gateway to the engines' API."""
