"""Look inside GPT-2 and the Llama family, and edit them. The names in `__init__.pyi` load when first used."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
