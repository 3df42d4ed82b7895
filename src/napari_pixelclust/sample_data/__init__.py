"""Generated smears with their truth. They are synthetic: use them to learn and to test, not to judge accuracy."""
