from collections import namedtuple
Result=namedtuple('R','labels model notes settings seconds pixels samples')
