"""The web server: who may visit, and the routes that the page and the HTTP API use."""
