"""A box of water for Debian's GROMACS."""
WATER_BOX = "/usr/share/gromacs/top/spc216.gro"

WATER = """
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
Water
[ molecules ]
SOL 1728
"""
DYNAMICS = """
nsteps = 60
dt = 0.002
coulombtype = PME
rcoulomb = 0.9
rvdw = 0.9
gen-vel = yes
gen-seed = 1
"""


def prepare_water(space):
    """Leaves the input that `gmx mdrun` reads by default."""
    (space.path / "topol.top").write_text(WATER)
    (space.path / "grompp.mdp").write_text(DYNAMICS)
    space.run("gmx", "genconf", "-f", WATER_BOX, "-nbox", 2, 2, 2, "-o", "conf.gro")
    space.run("gmx", "grompp")
