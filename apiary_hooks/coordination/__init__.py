"""Operations on agents, leases and the board. They never look at the machine."""
