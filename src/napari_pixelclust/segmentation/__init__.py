"""From an image and checked settings to a `Result`."""
