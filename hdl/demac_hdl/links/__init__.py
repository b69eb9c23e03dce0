"""The communicator: links between boards, and the router that joins them."""
