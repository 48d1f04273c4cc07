"""Facts of this machine: checkouts, real paths, processes, who is calling."""
