"""Training the network that finds boards, on scenes that are drawn from photographs of wood and of other surfaces."""
