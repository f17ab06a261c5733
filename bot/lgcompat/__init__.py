"""Everything that touches the world: repositories, deployments, GitHub and the terminal."""
