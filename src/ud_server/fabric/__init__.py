"""GIP over QUIC: the socket, and what joins it to the node."""
