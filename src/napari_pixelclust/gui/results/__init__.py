"""From runs to layers."""
