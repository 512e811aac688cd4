# Written by scripts/write_stubs.py. Do not edit.
from . import (boston_housing as boston_housing, cifar10 as cifar10, cifar100 as cifar100,
    fashion_mnist as fashion_mnist, imdb as imdb, mnist as mnist, reuters as reuters)
__all__ = ['boston_housing', 'cifar10', 'cifar100', 'fashion_mnist', 'imdb', 'mnist', 'reuters']
