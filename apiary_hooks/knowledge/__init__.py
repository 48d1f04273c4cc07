"""What the team knows: confirmed memory, its vaults, the library, and search over them."""
