use std::path::Path;

use super::*;
use crate::compile::disk::tests::private_folder;
use crate::pjrt::testing::{binary, client, read, upload};

/// A compiler with counts of its own and room for two programs in memory.
fn compiler(folder: Option<&Path>) -> Compiler {
    let disk = folder.map(|folder| DiskCache::open(folder, 1 << 30, false, client().fingerprint().unwrap()).unwrap());
    Compiler::with(client(), NonZeroUsize::new(2).unwrap(), disk, Box::leak(Box::default()))
}

fn counted(compiler: &Compiler) -> (u64, u64) {
    let counts = compiler.backend.counters.read();
    (counts.compiles, counts.disk_cache_hits)
}

/// The program's result for 6 and 2, which must be written over the first.
fn run(compilation: &Compilation) -> f32 {
    let (a, b) = (upload(client(), 1, &[6.0]), upload(client(), 1, &[2.0]));
    let (outputs, _) = compilation.wait().unwrap().execute(1, &[&a, &b]).unwrap();
    assert!(a.is_donated());
    read(&outputs[0], 1)[0]
}

fn text(op: &str) -> impl FnOnce() -> Source {
    move || sized(op, 1)
}

fn sized(op: &str, length: usize) -> Source {
    Source { text: binary(op, length, true), tuning: Tuning::QUICK }
}

#[test]
fn memory_keeps_the_programs_last_used() {
    let compiler = compiler(None);
    assert_eq!(run(&compiler.get(&[1], text("add"))), 8.0);
    assert_eq!(run(&compiler.get(&[1, 0], text("subtract"))), 4.0);
    assert_eq!(run(&compiler.get(&[1], || unreachable!())), 8.0);
    assert_eq!(run(&compiler.get(&[], text("divide"))), 3.0);
    assert_eq!(run(&compiler.get(&[1], || unreachable!())), 8.0);
    assert_eq!(counted(&compiler), (3, 0));
    assert_eq!(run(&compiler.get(&[1, 0], text("multiply"))), 12.0);
}

#[test]
fn programs_are_unloaded_when_mappings_run_short() {
    for (limit, kept) in [(1 << 30, true), (16, false)] {
        let compiler = Compiler { mappings: Some(Mappings::new(limit)), ..compiler(None) };
        assert_eq!(run(&compiler.get(&[1], text("add"))), 8.0);
        assert_eq!(run(&compiler.get(&[2], text("divide"))), 3.0);
        assert_eq!(compiler.memory.lock().by_key.contains(&[1][..]), kept);
    }
}

#[test]
fn one_text_is_compiled_once_whatever_its_keys_and_threads() {
    let compiler = &compiler(None);
    std::thread::scope(|scope| {
        for thread in 0..8 {
            scope.spawn(move || assert_eq!(run(&compiler.get(&[thread % 2], text("add"))), 8.0));
        }
    });
    assert_eq!(counted(compiler), (1, 0));
}

#[test]
fn a_failure_is_reported_and_not_kept() {
    let compiler = compiler(None);
    let error = compiler.get(&[1], text("nonsense")).wait().err().unwrap();
    assert!(error.message().contains("stablehlo.nonsense"), "{error}");
    assert_eq!(run(&compiler.get(&[1], text("add"))), 8.0);
}

#[test]
fn draining_leaves_nobody_waiting() {
    let compiler = compiler(None);
    let compilations: Vec<_> = (1..20).map(|len| compiler.get(&[len], || sized("add", len as usize))).collect();
    compiler.drain();
    assert!(compilations.iter().all(|compilation| compilation.ready().is_some()));
    assert_eq!(run(&compiler.get(&[1], text("add"))), 8.0);
}

#[test]
fn a_restart_compiles_only_what_is_damaged() {
    let folder = private_folder();
    let restart = || {
        let compiler = compiler(Some(folder.path()));
        assert_eq!(run(&compiler.get(&[1], text("add"))), 8.0);
        compiler.drain();
        counted(&compiler)
    };
    assert_eq!([restart(), restart()], [(1, 0), (0, 1)]);

    let entry = folder.path().read_dir().unwrap().next().unwrap().unwrap().path();
    std::fs::File::options().write(true).open(entry).unwrap().set_len(100).unwrap();
    assert_eq!([restart(), restart()], [(1, 0), (0, 1)]);

    let digest = text("add")().digest();
    compiler(Some(folder.path())).backend.disk.as_ref().unwrap().store(&digest, b"intact, but no executable");
    assert_eq!([restart(), restart()], [(1, 0), (0, 1)]);
}

#[test]
fn loading_ahead_changes_no_result_and_no_count() {
    let folder = private_folder();
    let programs = [("add", 8.0), ("subtract", 4.0), ("multiply", 12.0), ("divide", 3.0)];
    let restart = |order: &[usize], after_first: &dyn Fn(&DiskCache)| {
        let compiler = compiler(Some(folder.path()));
        for &at in order {
            assert_eq!(run(&compiler.get(&[at as u64], text(programs[at].0))), programs[at].1);
            if at == order[0] {
                after_first(compiler.backend.disk.as_ref().unwrap());
            }
        }
        compiler.drain();
        counted(&compiler)
    };
    let digest = |at: usize| text(programs[at].0)().digest();
    assert_eq!(restart(&[0, 1, 2, 3], &|_| ()), (4, 0));
    assert_eq!(restart(&[0], &|disk| assert_eq!(disk.follower(&digest(2)), Some(digest(3)))), (0, 1));
    assert_eq!(restart(&[0, 1, 2, 3], &|_| ()), (0, 4));
    // Whether or not it has been loaded by then.
    assert_eq!(restart(&[0, 1, 2, 3], &|disk| std::fs::remove_file(disk.path(&digest(2))).unwrap()), (1, 3));
    assert_eq!(restart(&[0, 3, 2, 1], &|_| ()), (0, 4));
    assert_eq!(restart(&[3], &|disk| assert_eq!(disk.follower(&digest(0)), Some(digest(3)))), (0, 1));
}
