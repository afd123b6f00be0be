"""One module for each framework that needs an adapter. Import the one that you use."""
