"""The LAMMPS scripts of chain NEMD. Nothing but numbers is written into them."""

from polyscout.md.constants import KCAL_MOL_PER_EV, PN_PER_KCAL_MOL_A
from polyscout.md.nemd.layout import Layout
from polyscout.md.nemd.settings import NemdSettings
from polyscout.md.protocol import Stage
from polyscout.md.system import BONDED_STYLES, RESPA, chain_pairs

_DRAINED = 0.15  # Of the mean temperature.
_THERMO_STEPS = 1000
_PIN_PS = 3.0
_FIRST_STRAIN = 0.06


def _setup(settings: NemdSettings, layout: Layout, checkpoint: str | None) -> str:
    last = settings.slabs
    start = f"""\
{BONDED_STYLES}boundary m m m
{chain_pairs(settings.cutoff_a)}read_data chain.data
group left molecule 1
group source molecule 2
group sink molecule {last - 1}
group right molecule {last}
group mobile subtract all left right
group backbone id {" ".join(map(str, layout.backbone))}"""
    return f"""\
processors * 1 1
{f"read_restart {checkpoint}.restart" if checkpoint else start}
neighbor 2.0 bin
neigh_modify every 1 delay {settings.steps(0.006)}
timestep {settings.timestep_fs}
thermo_style custom step temp etotal
thermo_modify flush yes
thermo {_THERMO_STEPS}
reset_timestep 0
"""


def _dynamics(settings: NemdSettings, layout: Layout, group: str, solver: str = "shake") -> str:
    """Constraints come last, since they must see every force."""
    types = " ".join(map(str, layout.rigid_bond_types))
    return RESPA * settings.respa + f"fix rigid {group} {solver} 1e-6 50 0 b {types}\n" * bool(
        types
    )


def _release(layout: Layout) -> str:
    return "unfix rigid\n" * bool(layout.rigid_bond_types)


def relax(settings: NemdSettings, layout: Layout, name: str, seed: int) -> Stage:
    """Bring the chain to temperature under its tension, and fix its ends at the mean length."""
    force, temperature = settings.tension_pn / PN_PER_KCAL_MOL_A, settings.temperature_k
    warm, half = settings.steps(settings.nvt_ps / 50), settings.steps(settings.nvt_ps / 2)
    every = max(half // 500, 1)
    half = every * (half // every)
    ease, free = settings.steps(settings.nvt_ps / 20), settings.steps(settings.nve_ps)
    script = f"""\
{_setup(settings, layout, None)}

# A long chain that is built too short would buckle, so it is minimised stretched, with its ends
# held, and let in step by step until it pulls no harder than its tension.
fix hold_left left setforce 0 0 0
fix hold_right right setforce 0 0 0
thermo_style custom step temp f_hold_left[1]
variable strain index {" ".join([str(_FIRST_STRAIN), *["-0.01"] * 9])}
label stretch
displace_atoms all ramp x 0 $(v_strain*lx) x $(xlo) $(xhi) units box
minimize 0 0.1 50 100
if "$(f_hold_left[1]-f_hold_right[1]) < {2 * force:.6g}" then "jump SELF relaxed"
next strain
jump SELF stretch
label relaxed
thermo_style custom step temp etotal
thermo_modify flush yes
unfix hold_left
unfix hold_right
velocity all create {temperature} {seed} mom yes rot yes dist gaussian

# Pull the ends apart with {settings.tension_pn:g} pN, and keep them near the axis.
fix pull_left left addforce {-force / layout.slab_atoms[0]:.8g} 0 0
fix pull_right right addforce {force / layout.slab_atoms[-1]:.8g} 0 0
fix guide_left left spring tether 1.0 NULL 0 0 0
fix guide_right right spring tether 1.0 NULL 0 0 0
fix move all nve
fix bath all langevin {temperature} {temperature} 100 {seed} zero yes
{_dynamics(settings, layout, "all")}reset_timestep 0
run {warm}
{_release(layout)}unfix bath
fix bath all langevin {temperature} {temperature} 2000 {seed + 1} zero yes
{_dynamics(settings, layout, "all")}reset_timestep 0
run {half}
variable length equal xcm(right,x)-xcm(left,x)
fix mean all ave/time {every} {half // every} {half} v_length start {half + 1}
run {half}
variable speed equal $((f_mean-v_length)/{ease * settings.timestep_fs})
{_release(layout)}unfix mean
unfix pull_left
unfix pull_right
unfix guide_left
unfix guide_right
unfix move
unfix bath

# Hold the left end, and ease the right one to the mean length.
velocity left set 0 0 0
fix ease right move linear ${{speed}} 0 0 units box
fix move mobile nve
fix bath mobile langevin {temperature} {temperature} 1000 {seed + 2}
{_dynamics(settings, layout, "mobile")}run {ease}
unfix ease
unfix bath
velocity right set 0 0 0
run {free}
write_restart {name}.restart
"""
    return Stage(name, script, warm + 2 * half + ease + free)


def _linear_bath(settings: NemdSettings, fall_k: float, seed: int) -> str:
    hot = settings.temperature_k + fall_k / 2
    return f"""\
fix move mobile nve
variable linear atom {hot:.6g}-{fall_k:.6g}*(mol-2)/{settings.slabs - 3}
fix bath mobile langevin v_linear {hot:.6g} 500 {seed}"""


def _pin(settings: NemdSettings) -> str:
    steps = settings.steps(_PIN_PS)
    return f"""\
# The energy stays as it is from here on, so set it to that of {settings.temperature_k:g} K. Half of what is
# added becomes potential energy.
compute mobile mobile temp
reset_timestep 0
fix mean all ave/time 1 {steps} {steps} c_mobile
run {steps}
velocity mobile scale $(c_mobile+2*({settings.temperature_k}-f_mean))"""


def tune(settings: NemdSettings, layout: Layout, name: str, checkpoint: str, seed: int) -> Stage:
    """Set up a linear profile, then measure the heat that flows between two thermostats."""
    hot = settings.temperature_k + settings.difference_k / 2
    cold = hot - settings.difference_k
    lead, steps = settings.steps(settings.tune_ps / 10), settings.steps(settings.tune_ps)
    script = f"""\
{_setup(settings, layout, checkpoint)}
{_linear_bath(settings, settings.difference_k, seed)}
{_dynamics(settings, layout, "mobile")}run {lead}
{_release(layout)}unfix bath
fix hot source langevin {hot} {hot} 1000 {seed + 1} tally yes
fix cold sink langevin {cold} {cold} 1000 {seed + 2} tally yes
{_dynamics(settings, layout, "mobile")}run {lead}
variable before equal $(f_cold-f_hot)
run {steps}

# The heat rate in kcal/mol/fs.
print "$((f_cold-f_hot-v_before)/{2 * steps * settings.timestep_fs})" file {name}.rate
unfix hot
unfix cold

{_pin(settings)}
write_restart {name}.restart
"""
    return Stage(name, script, 2 * lead + steps + settings.steps(_PIN_PS))


def slope(
    settings: NemdSettings, layout: Layout, name: str, checkpoint: str, seed: int, fall_k: float
) -> Stage:
    """Set up the linear profile that the earlier replicas lead one to expect."""
    lead = settings.steps(settings.tune_ps / 10)
    script = f"""\
{_setup(settings, layout, checkpoint)}
{_linear_bath(settings, fall_k, seed)}
{_dynamics(settings, layout, "mobile")}run {lead}
unfix bath

{_pin(settings)}
write_restart {name}.restart
"""
    return Stage(name, script, lead + settings.steps(_PIN_PS))


def flux(
    settings: NemdSettings, layout: Layout, name: str, checkpoint: str, rate_ev_ps: float
) -> Stage:
    """Move heat at a constant rate, and record each slab's kinetic energy and position."""
    rate = rate_ev_ps * KCAL_MOL_PER_EV / 1000
    every = settings.steps(0.05)
    repeat = max(round(settings.steps(settings.sample_ps) / every), 1)
    sample = every * repeat
    steps = sample * round(settings.stage_ps / settings.sample_ps)
    constrain = " constrain" * bool(layout.rigid_bond_types)
    script = f"""\
{_setup(settings, layout, checkpoint)}
fix move mobile nve
{_dynamics(settings, layout, "mobile", "rattle")}
# {rate_ev_ps:.6g} eV/ps, in kcal/mol/fs for the whole reservoir.
fix heat source ehex 1 {rate:.6e}{constrain}
fix cool sink ehex 1 {-rate:.6e}{constrain}

# End the stage early rather than drain the sink.
compute sink sink temp
variable sink equal c_sink
fix guard all halt {every} v_sink < {_DRAINED * settings.temperature_k:g} error continue

# A molecule id is a slab number.
compute slab all chunk/atom molecule nchunk once ids once
compute kinetic all ke/atom
compute x all property/atom x
fix profile all ave/chunk {every} {repeat} {sample} slab c_x c_kinetic file {name}.profile
variable total equal etotal
fix energy all ave/time {sample} 1 {sample} v_total format " %.10g" file {name}.energy
dump shape backbone custom {max(steps // 5, 1)} {name}.dump id x y z
dump_modify shape sort id
run {steps}
write_restart {name}.restart
"""
    return Stage(name, script, steps)
