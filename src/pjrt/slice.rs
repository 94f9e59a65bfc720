//! Starting libtpu in one process of many, each with one device of a slice.
//!
//! No chip has run this. It is a function of torchrun's variables and the PCI bus, tested on mock machines.

use super::host::{Generation, Tpus};
use crate::{Result, ensure, error};

/// libtpu's own default, for a host's first process.
const FIRST_PORT: usize = 8476;
const MOST_RANKS: usize = 1 << 20;

/// A process's place among those that torchrun started.
#[derive(Clone, Copy)]
struct Place {
    rank: usize,
    world: usize,
    local_rank: usize,
    local_world: usize,
}

impl Place {
    /// `None` for a process that is alone.
    fn read(get: &impl Fn(&str) -> Option<String>) -> Result<Option<Self>> {
        let Some(world) = number(get, "WORLD_SIZE")?.filter(|&world| world > 1) else { return Ok(None) };
        let needed = |name: &str| {
            let unset =
                || error!(InvalidArgument, "WORLD_SIZE is {world}, but {name} is not set: launch with torchrun");
            number(get, name)?.ok_or_else(unset)
        };
        let (rank, local_rank, local_world) = (needed("RANK")?, needed("LOCAL_RANK")?, needed("LOCAL_WORLD_SIZE")?);
        ensure!(
            rank < world && local_rank < local_world && world.is_multiple_of(local_world),
            "RANK={rank}, WORLD_SIZE={world}, LOCAL_RANK={local_rank} and LOCAL_WORLD_SIZE={local_world} do not \
             describe hosts with as many processes each"
        );
        Ok(Some(Self { rank, world, local_rank, local_world }))
    }
}

fn number(get: &impl Fn(&str) -> Option<String>, name: &str) -> Result<Option<usize>> {
    let parse = |text: String| {
        let number = text.parse().ok().filter(|&number| number <= MOST_RANKS);
        number.ok_or_else(|| error!(InvalidArgument, "{name} must be a number from 0 to {MOST_RANKS}, not {text:?}"))
    };
    get(name).map(parse).transpose()
}

/// The variables to set before libtpu loads. There are none for a process that is alone, which gets all of its host's
/// chips, or for one that has been given its devices and the slice's bounds already.
pub(super) fn environment<'a>(tpus: Tpus, get: impl Fn(&str) -> Option<String>) -> Result<Vec<(&'a str, String)>> {
    let visible = get("TPU_VISIBLE_CHIPS").or_else(|| get("TPU_VISIBLE_DEVICES"));
    if visible.is_some() && get("TPU_PROCESS_BOUNDS").is_some() {
        return Ok(Vec::new());
    }
    let Some(place) = Place::read(&get)? else { return Ok(Vec::new()) };
    let Place { local_rank, local_world, world, .. } = place;
    let devices: Vec<String> = match &visible {
        Some(list) => list.split(',').map(|device| device.trim().to_owned()).collect(),
        None => (0..tpus.count * tpus.generation.devices_a_chip).map(|device| device.to_string()).collect(),
    };
    let (name, count) = (tpus.generation.name, devices.len());
    ensure!(local_world <= count, "{local_world} processes need a TPU each, and this host has {count} ({name})");
    ensure!(
        local_world == world || local_world >= tpus.count,
        "a slice of several hosts needs a process for each device: pass --nproc-per-node={count} to torchrun"
    );

    let topology = ["TPU_TOPOLOGY", "TORCH_TPU_TOPOLOGY"].into_iter().find_map(|name| Some((name, get(name)?)));
    let bounds = bounds(tpus.generation, place, topology)?;
    let ones = vec!["1"; bounds.len()].join(",");
    let bounds = bounds.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
    let (hosts, host) = hosts(place, &get)?;
    let ports = FIRST_PORT..FIRST_PORT + local_world;
    let addresses: Vec<_> =
        hosts.iter().flat_map(|host| ports.clone().map(move |port| format!("{host}:{port}"))).collect();
    Ok(vec![
        ("CLOUD_TPU_TASK_ID", (host * local_world + local_rank).to_string()),
        ("TPU_VISIBLE_DEVICES", devices[local_rank].clone()),
        ("TPU_VISIBLE_CHIPS", devices[local_rank].clone()),
        ("TPU_PROCESS_BOUNDS", bounds.clone()),
        ("TPU_HOST_BOUNDS", bounds),
        ("TPU_CHIPS_PER_PROCESS_BOUNDS", ones.clone()),
        ("TPU_CHIPS_PER_HOST_BOUNDS", ones),
        ("TPU_PROCESS_ADDRESSES", addresses.join(",")),
        ("TPU_PROCESS_PORT", (FIRST_PORT + local_rank).to_string()),
        ("ALLOW_MULTIPLE_LIBTPU_LOAD", "1".into()),
    ])
}

/// The grid of chips, and then a chip's devices if it has several. `topology` is a variable's name and value.
fn bounds(generation: &Generation, place: Place, topology: Option<(&str, String)>) -> Result<Vec<usize>> {
    let (&Generation { name, dimensions, devices_a_chip, .. }, world) = (generation, place.world);
    let chips = world / devices_a_chip;
    let given = topology.map(|(variable, text)| {
        let sizes = text.split(['x', ',']).map(|size| size.trim().parse::<u16>().ok().map(usize::from));
        match sizes.collect::<Option<Vec<_>>>().as_deref() {
            Some(grid @ ([_, _] | [_, _, _])) => Ok((variable, grid.to_vec())),
            Some(&[x, y, z, devices]) if devices == devices_a_chip => Ok((variable, vec![x, y, z])),
            _ => Err(error!(InvalidArgument, "{variable} must be a grid such as 4x4 or 2x2x4, not {text:?}")),
        }
    });
    let mut bounds = match given.transpose()? {
        Some((_, sizes)) if sizes.iter().product::<usize>() * devices_a_chip == world => sizes,
        Some((variable, sizes)) if world > place.local_world => {
            return Err(error!(InvalidArgument, "{variable} is {sizes:?}, which does not have {world} {name} devices"));
        }
        // The processes of one host may take a part of it.
        _ => {
            ensure!(
                chips.is_power_of_two() && chips * devices_a_chip == world,
                "no usual {name} slice has {world} devices: start a power of two of processes, or set TPU_TOPOLOGY"
            );
            usual_grid(chips, dimensions)
        }
    };
    bounds.resize(3, 1);
    bounds.extend((devices_a_chip > 1).then_some(devices_a_chip));
    Ok(bounds)
}

/// The squarest grid, with its longer sides last. The chips of one host lie in a plane.
fn usual_grid(chips: usize, dimensions: usize) -> Vec<usize> {
    let (doublings, dimensions) = (chips.ilog2() as usize, if chips <= 4 { 2 } else { dimensions });
    (0..dimensions).map(|dimension| 1 << ((doublings + dimension) / dimensions)).collect()
}

/// The slice's hosts, and this one's position among them. torchrun may have numbered them in another order.
fn hosts(place: Place, get: &impl Fn(&str) -> Option<String>) -> Result<(Vec<String>, usize)> {
    let count = place.world / place.local_world;
    if count == 1 {
        return Ok((vec!["localhost".into()], 0));
    }
    let listed = get("TPU_WORKER_HOSTNAMES").unwrap_or_default();
    let hosts: Vec<String> = listed.split(',').map(str::trim).filter(|host| !host.is_empty()).map(Into::into).collect();
    ensure!(
        hosts.len() == count,
        "TPU_WORKER_HOSTNAMES must list the slice's {count} hosts, with commas, and it has {}",
        hosts.len()
    );
    let host = number(get, "TPU_WORKER_ID")?.unwrap_or(place.rank / place.local_world);
    ensure!(host < count, "TPU_WORKER_ID is {host}, and the slice has {count} hosts");
    Ok((hosts, host))
}

#[cfg(test)]
mod tests;
