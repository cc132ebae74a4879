"""How a method asks for a problem to be solved."""

from typing import Literal

Effort = Literal["usual", "thorough", "steady", "brief"]
"""
"thorough" is for the solve that gives the labels: a solver that samples takes more reads.
"steady" is thorough too, and message passing settles near-ties slowly, so that overlapping problems agree.
"brief" is for a narrow band between held nodes: message passing makes a few fixed rounds.
"""
