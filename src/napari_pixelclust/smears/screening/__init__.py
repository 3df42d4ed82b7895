"""Decide what a picture shows and whether it can be judged, and take away what is not the specimen."""
