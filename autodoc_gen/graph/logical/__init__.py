"""The network as layers and weights, whatever form it is stored in."""
