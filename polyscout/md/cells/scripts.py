"""The LAMMPS scripts that all cells share. Nothing but numbers is written into them."""

from polyscout.dreiding import BRIDGE_WELL
from polyscout.md.cells.contents import HEAVY_HYDROGEN_U, Cell
from polyscout.md.cells.settings import CellSettings
from polyscout.md.protocol import Stage
from polyscout.md.system import BONDED_STYLES, DREIDING_STYLES, RESPA

SAMPLE_PS = 0.04
_THERMO_STEPS = 200
_CONSERVING = 1e-4  # Without a thermostat, a coarser mesh heats a polar cell.
_LIQUID_FILLING = 0.52


def _pairs(settings: CellSettings, cell: Cell) -> str:
    plain = "lj/cut/coul/long"
    style, named = f"{plain} {settings.cutoff_a}", ""
    if cell.bridges:
        style, named = f"hybrid/overlay hbond/dreiding/lj 4 4.5 5 90 {style}", f"{plain} "
    lines = [f"pair_style {style}", "pair_modify tail yes"]
    for first, second, depth, sigma in cell.wells:
        reach = max(settings.cutoff_a, settings.cutoff_sigmas * sigma)
        lines.append(f"pair_coeff {first} {second} {named}{depth:.8g} {sigma:.8g} {reach:.4g}")
    for donor, acceptor, hydrogen in cell.bridges:
        low, high = sorted((donor, acceptor))
        which = "i" if donor == low else "j"
        lines.append(
            f"pair_coeff {low} {high} hbond/dreiding/lj {hydrogen} {which} {BRIDGE_WELL[0]} {BRIDGE_WELL[1]} 4"
        )
    return "\n".join(lines)


def setup(settings: CellSettings, cell: Cell, start: str, true_masses: bool = False) -> str:
    """`start` is a data file or an earlier stage."""
    styles = DREIDING_STYLES if cell.force_field == "DREIDING" else BONDED_STYLES
    heavy = settings.heavy_hydrogens and not true_masses
    masses = "".join(
        f"mass {kind} {HEAVY_HYDROGEN_U if heavy else mass}\n"
        for kind, mass in cell.hydrogen_masses.items()
    )
    read = (
        f"{styles}pair_style lj/cut 5\nread_data {start}"
        if start.endswith(".data")
        else f"read_restart {start}.restart"
    )
    return f"""\
{read}
{_pairs(settings, cell)}
kspace_style pppm {min(settings.pppm_accuracy, _CONSERVING) if true_masses else settings.pppm_accuracy}
kspace_modify gewald {settings.ewald_width:.6g}
{masses}neighbor 1.6 bin
neigh_modify every 1 delay 0 one 6000
timestep {settings.timestep_fs * (1 + heavy)}
{RESPA * settings.respa}thermo_style custom step temp etotal
thermo_modify flush yes
thermo {_THERMO_STEPS}
reset_timestep 0
"""


def held(temperature_k: float, pressure_atm: float | None, seed: int) -> str:
    """Canonical at constant volume, or at a pressure. Undo it with `RELEASE`."""
    barostat = f"nph iso {pressure_atm} {pressure_atm} 1000 ptemp {temperature_k:g}"
    return f"""\
fix move all {"nve" if pressure_atm is None else barostat}
fix bath all temp/csvr {temperature_k:g} {temperature_k:g} 100 {seed}
fix still all momentum 100 linear 1 1 1 rescale"""


RELEASE = "unfix move\nunfix bath\nunfix still"


def relax(
    settings: CellSettings, cell: Cell, name: str, number: int, seed: int, temperature_k: float
) -> Stage:
    """Squeeze the loosely packed cell of this number to a liquid's density."""
    warm = settings.long_steps(settings.squeeze_ps / 20)
    steps = settings.long_steps(settings.squeeze_ps)
    script = f"""\
{setup(settings, cell, f"cell-{number}.data")}
minimize 0 1 300 600
velocity all create {temperature_k:g} {seed} mom yes dist gaussian
fix move all nve/limit 0.1
fix bath all langevin {temperature_k:g} {temperature_k:g} 100 {seed} zero yes
reset_timestep 0
run {warm}
unfix move
unfix bath
{held(temperature_k, None, seed)}

# In ten parts, since the long-range solver's grid is set at the start of each run.
variable shrink equal $(({cell.core_volume_a3 / _LIQUID_FILLING:.8g}/vol)^(1/30))
variable part loop 10
label squeeze
fix squeeze all deform 1 x scale ${{shrink}} y scale ${{shrink}} z scale ${{shrink}} remap x
run {max(steps // 10, 1)}
unfix squeeze
next part
jump SELF squeeze
write_restart {name}.restart
"""
    return Stage(name, script, warm + steps)


def npt(
    settings: CellSettings, cell: Cell, name: str, start: str, seed: int, temperature_k: float,
    duration_ps: float, extra: str = "",
) -> Stage:  # fmt: skip
    """At 1 atm. `.npt` gets the volume and the total energy."""
    steps, every = settings.long_steps(duration_ps), settings.long_steps(SAMPLE_PS)
    script = f"""\
{setup(settings, cell, start)}
{held(temperature_k, 1.0, seed)}
variable volume equal vol
variable energy equal etotal
fix record all ave/time {every} 1 {every} v_volume v_energy format " %.10g" file {name}.npt
{extra}
run {steps}
write_restart {name}.restart
"""
    return Stage(name, script, steps)
