"""Setting up a store from the page: the footage on offer, the choices about it, its preview, and the run."""
