"""Other products: reading their stores, and answering to the names of their tools."""
