"""Models: finding them, their tokenisers, and the back ends that compute their logits."""
