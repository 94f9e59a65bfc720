use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use super::*;

const V5P: &str = "0x0062";
const V6E: &str = "0x006f";
const V7: &str = "0x0076";

type Variables = BTreeMap<&'static str, String>;

/// A host with some chips and a network card.
fn machine(device: &str, chips: usize) -> Tpus {
    let bus = tempfile::tempdir().unwrap();
    for (slot, device) in std::iter::repeat_n(device, chips).chain(["0x0042"]).enumerate() {
        let slot = bus.path().join(format!("0000:00:{slot:02}.0"));
        fs::create_dir(&slot).unwrap();
        fs::write(slot.join("vendor"), "0x1ae0\n").unwrap();
        fs::write(slot.join("device"), device).unwrap();
    }
    Tpus::on(bus.path()).unwrap()
}

fn start(tpus: Tpus, [rank, world, local_world]: [usize; 3], others: &[(&'static str, &str)]) -> Result<Variables> {
    let place = [("RANK", rank), ("WORLD_SIZE", world), ("LOCAL_RANK", rank % local_world)];
    let mut given: Variables = place.map(|(name, number)| (name, number.to_string())).into();
    given.insert("LOCAL_WORLD_SIZE", local_world.to_string());
    given.extend(others.iter().map(|&(name, value)| (name, value.to_owned())));
    Ok(environment(tpus, |name| given.get(name).cloned())?.into_iter().collect())
}

#[test]
fn one_host_needs_nothing_but_torchrun() {
    let expected = [
        ("CLOUD_TPU_TASK_ID", "2"),
        ("TPU_VISIBLE_DEVICES", "2"),
        ("TPU_VISIBLE_CHIPS", "2"),
        ("TPU_PROCESS_BOUNDS", "2,2,1"),
        ("TPU_HOST_BOUNDS", "2,2,1"),
        ("TPU_CHIPS_PER_PROCESS_BOUNDS", "1,1,1"),
        ("TPU_CHIPS_PER_HOST_BOUNDS", "1,1,1"),
        ("TPU_PROCESS_ADDRESSES", "localhost:8476,localhost:8477,localhost:8478,localhost:8479"),
        ("TPU_PROCESS_PORT", "8478"),
        ("ALLOW_MULTIPLE_LIBTPU_LOAD", "1"),
    ];
    let found = start(machine(V6E, 4), [2, 4, 4], &[]).unwrap();
    assert_eq!(found, expected.map(|(name, value)| (name, value.to_owned())).into());
    // A child inherits them, and so does a second attempt to load.
    assert!(start(machine(V6E, 4), [2, 4, 4], &expected).unwrap().is_empty());
    assert!(start(machine(V6E, 4), [0, 1, 1], &[]).unwrap().is_empty());
    assert!(environment(machine(V6E, 4), |_| None).unwrap().is_empty());
    let part = start(machine(V6E, 4), [1, 2, 2], &[("TPU_VISIBLE_CHIPS", "2, 3"), ("TPU_TOPOLOGY", "2x2")]).unwrap();
    assert_eq!((&*part["TPU_VISIBLE_DEVICES"], &*part["TPU_PROCESS_BOUNDS"]), ("3", "1,2,1"));
}

#[test]
fn the_bounds_follow_the_generation_unless_they_are_given() {
    for (device, chips, [world, local_world], topology, bounds) in [
        (V6E, 8, [8, 8], None, "2,4,1"),
        (V6E, 4, [32, 4], None, "4,8,1"),
        (V6E, 4, [256, 4], None, "16,16,1"),
        (V5P, 4, [4, 4], None, "2,2,1"),
        (V5P, 4, [16, 4], None, "2,2,4"),
        (V5P, 4, [8192, 4], None, "16,16,32"),
        (V5P, 4, [192, 4], Some("4x4x12"), "4,4,12"),
        (V7, 4, [8, 8], None, "2,2,1,2"),
        (V7, 4, [16, 8], Some("2x2x2"), "2,2,2,2"),
    ] {
        let hosts = vec!["host"; world / local_world].join(",");
        let given: Vec<_> = topology.map(|it| ("TPU_TOPOLOGY", it)).into_iter().collect();
        let given = [&given[..], &[("TPU_WORKER_HOSTNAMES", &*hosts)]].concat();
        let found = start(machine(device, chips), [1, world, local_world], &given).unwrap();
        assert_eq!(found["TPU_PROCESS_BOUNDS"], bounds);
        assert_eq!(found["TPU_CHIPS_PER_PROCESS_BOUNDS"].split(',').count(), bounds.split(',').count());
    }
}

#[test]
fn every_process_of_a_pod_listens_where_the_others_look_for_it() {
    let (tpus, names) = (machine(V6E, 4), ["a", "b", "c", "d"]);
    // The workers as torchrun happened to number them, and then with no word of their own numbers.
    for (workers, is_told) in [([2, 0, 3, 1], true), ([0, 1, 2, 3], false)] {
        let (mut tasks, mut lists) = (BTreeSet::new(), BTreeSet::new());
        for rank in 0..16 {
            let (worker, id) = (workers[rank / 4], workers[rank / 4].to_string());
            let given = [("TPU_WORKER_HOSTNAMES", "a,b, c,d"), ("TPU_HOST_BOUNDS", "2,2,1"), ("TPU_WORKER_ID", &*id)];
            let found = start(tpus, [rank, 16, 4], &given[..2 + usize::from(is_told)]).unwrap();
            let task: usize = found["CLOUD_TPU_TASK_ID"].parse().unwrap();
            let own = format!("{}:{}", names[worker], found["TPU_PROCESS_PORT"]);
            assert_eq!(found["TPU_PROCESS_ADDRESSES"].split(',').nth(task), Some(&*own));
            assert_eq!(found["TPU_HOST_BOUNDS"], "4,4,1");
            tasks.insert(task);
            lists.insert(found["TPU_PROCESS_ADDRESSES"].clone());
        }
        assert_eq!((tasks.len(), lists.len()), (16, 1));
    }
}

#[test]
fn a_launch_that_would_hang_is_refused_with_the_cause() {
    let hosts = ("TPU_WORKER_HOSTNAMES", "a,b");
    let cases: [([usize; 3], &[_], &str); 11] = [
        ([0, 8, 8], &[], "this host has 4"),
        ([0, 3, 3], &[], "no usual v6e slice has 3"),
        ([0, 4, 2], &[hosts], "--nproc-per-node=4"),
        ([0, 8, 4], &[], "TPU_WORKER_HOSTNAMES must list the slice's 2 hosts"),
        ([0, 8, 4], &[hosts, ("TPU_WORKER_ID", "2")], "TPU_WORKER_ID is 2"),
        ([0, 8, 4], &[hosts, ("TPU_TOPOLOGY", "4x4")], "does not have 8"),
        ([0, 8, 4], &[hosts, ("TPU_TOPOLOGY", "v6e-8")], "must be a grid"),
        (
            [0, 8, 4],
            &[hosts, ("TORCH_TPU_TOPOLOGY", "4,4,1,1")],
            "TORCH_TPU_TOPOLOGY is [4, 4, 1], which does not have 8",
        ),
        ([0, 8, 4], &[hosts, ("TORCH_TPU_TOPOLOGY", "2,2,1,2")], "TORCH_TPU_TOPOLOGY must be a grid"),
        ([0, 6, 4], &[], "as many processes each"),
        ([0, 4, 4], &[("LOCAL_RANK", "-1")], "LOCAL_RANK must be a number"),
    ];
    for (place, given, cause) in cases {
        let error = start(machine(V6E, 4), place, given).unwrap_err();
        assert!(error.message().contains(cause), "{error}");
    }
    let error = environment(machine(V6E, 4), |name| (name == "WORLD_SIZE").then(|| "4".into())).unwrap_err();
    assert!(error.message().contains("RANK is not set"), "{error}");
}
