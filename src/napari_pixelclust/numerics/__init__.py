"""Mathematics on weighted points: distances, costs, memberships and coresets."""
