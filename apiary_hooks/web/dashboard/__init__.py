"""The pages that the person sees."""
