"""The LAMMPS scripts of the phonon protocol. Nothing but numbers is written into them."""

from polyscout.md.constants import KCAL_MOL_PER_ATM_A3, KG_PER_U, PN_PER_KCAL_MOL_A
from polyscout.md.phonons.settings import PhononSettings
from polyscout.md.protocol import Stage
from polyscout.md.system import BONDED_STYLES, RESPA, chain_pairs

_ANNEAL_PS, _ANNEAL_K = 10.0, 150.0
_FIRST_STRETCH, _PROBING_STRAIN = 1.04, 0.001


def _setup(settings: PhononSettings) -> str:
    return f"""\
neighbor 1.0 bin
neigh_modify every 1 delay 0
timestep {settings.timestep_fs}
thermo_style custom step temp etotal
thermo_modify flush yes
thermo 1000
reset_timestep 0"""


def relax(settings: PhononSettings, name: str, backbone: list[int]) -> Stage:
    """Find a minimum under the tension, and write its force constants."""
    pressure = f"$({-settings.tension_pn / PN_PER_KCAL_MOL_A / KCAL_MOL_PER_ATM_A3:.8g}/(ly*lz))"
    steps = settings.steps(_ANNEAL_PS)
    script = f"""\
processors * 1 1
{BONDED_STYLES}{chain_pairs(settings.cutoff_a)}read_data chain.data
group backbone id {" ".join(map(str, backbone))}
{_setup(settings)}

# Heal the joint while the chain is stretched, so that it cannot buckle.
change_box all x scale {_FIRST_STRETCH} remap
minimize 0 0.1 500 1000
{RESPA * settings.respa}fix move all nve
fix bath all langevin {_ANNEAL_K} 0 500 {settings.chain_seed + 1} zero yes
reset_timestep 0
run {steps}
unfix bath
unfix move
run_style verlet
velocity all set 0 0 0

fix length all box/relax x {pressure} vmax 0.0005 nreset 200
variable round loop 4
label shorten
minimize 0 1e-3 1000 3000
next round
jump SELF shorten
unfix length
thermo_style custom step temp etotal pxx
thermo_modify flush yes
minimize 0 1e-5 20000 40000
write_restart {name}.restart
write_dump all custom {name}.dump x y z modify sort id header no format float %.10g
variable tension equal -pxx*ly*lz*{KCAL_MOL_PER_ATM_A3 * PN_PER_KCAL_MOL_A:.8g}
variable length equal $(lx)
variable slack equal $(v_tension)
dynamical_matrix all regular 1e-4 file {name}.matrix binary yes

# The length, the tension in pN, and the speed of sound in m/s that the static stiffness gives.
change_box all x scale {1 + _PROBING_STRAIN} remap
minimize 0 1e-5 5000 10000
variable modulus equal abs(v_tension-v_slack)*1e-12/{_PROBING_STRAIN}
print "${{length}} ${{slack}} $(sqrt(v_modulus*lx*1e-10/(mass(all)*{KG_PER_U})))" file {name}.length
"""
    return Stage(name, script, steps)


def record(settings: PhononSettings, name: str, minimum: str, seed: int) -> Stage:
    """Warm the minimum up, and write the backbone's velocities at constant energy."""
    warm = settings.steps(settings.nvt_ps)
    steps = (
        int(settings.nve_ps / settings.window_ps) * settings.window_frames * settings.sample_steps
    )
    temperature = settings.temperature_k
    script = f"""\
processors * 1 1
read_restart {minimum}.restart
{_setup(settings)}
{RESPA * settings.respa}fix move all nve
velocity all create {2 * temperature} {seed} mom yes rot yes dist gaussian
fix bath all langevin {temperature} {temperature} 1000 {seed} zero yes
# A chain that spun about its axis would mix its transverse and twisting waves.
fix still all momentum 1 linear 1 1 1 angular
run {warm}
unfix still
unfix bath
reset_timestep 0

# A molecule id is a site: a backbone atom with all that hangs from it.
compute site all chunk/atom molecule nchunk once ids once
compute drift all vcm/chunk site
compute own backbone chunk/spread/atom site c_drift[*]
dump motion backbone custom {settings.sample_steps} {name}.velocities vx vy vz c_own[*]
dump_modify motion sort id header no format float %.4g flush no
run {steps}
"""
    return Stage(name, script, warm + steps)
