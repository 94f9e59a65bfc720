use std::path::Path;

use super::*;
use crate::compile::disk::tests::private_folder;
use crate::pjrt::Tuning;
use crate::pjrt::testing::{binary, client, read, upload};

fn digest(number: u8) -> Hash {
    blake3::hash(&[number])
}

/// After a run that asked for these programs. Their entries are intact, and hold no executable.
fn after(folder: &Path, run: impl IntoIterator<Item = u8>) -> Ahead {
    let disk = DiskCache::open(folder, 1 << 30, false, "plugin").unwrap();
    let digests: Vec<_> = run.into_iter().map(digest).collect();
    digests.iter().for_each(|digest| disk.store(digest, b"code"));
    digests.windows(2).for_each(|pair| disk.store_follower(&pair[0], &pair[1]));
    Ahead::new(client(), disk.into(), 1)
}

/// Gives the programs that are then expected.
fn ask(ahead: &Ahead, number: u8) -> Vec<u8> {
    ahead.arrive(&digest(number));
    ahead.look(|known| *known == digest(number));
    let number_of = |guess: &Arc<Guess>| (0..=u8::MAX).find(|&number| digest(number) == guess.digest).unwrap();
    ahead.state.lock().open.iter().map(number_of).collect()
}

#[test]
fn a_follower_is_loaded_before_it_is_asked_for() {
    let folder = private_folder();
    let ahead = after(folder.path(), 0..3);
    let compiled = client().compile(&binary("add", 1, false), Tuning::QUICK).unwrap();
    compiled.serialize(|bytes| ahead.disk.store(&digest(1), bytes)).unwrap();
    assert_eq!(ask(&ahead, 0), [1, 2]);
    let (sender, loaded) = crossbeam_channel::bounded(1);
    ahead.pool.submit(move || sender.send(()).unwrap());
    loaded.recv().unwrap();

    let executable = ahead.arrive(&digest(1)).guess.unwrap().take().unwrap();
    let (outputs, _) = executable.execute(1, &[&upload(client(), 1, &[6.0]), &upload(client(), 1, &[2.0])]).unwrap();
    assert_eq!(read(&outputs[0], 1), [8.0]);
    assert!(ahead.arrive(&digest(2)).guess.unwrap().take().is_none());
}

#[test]
fn right_guesses_reach_further_up_to_a_bound() {
    let folder = private_folder();
    let ahead = after(folder.path(), 0..100);
    for number in 0..50 {
        let depth = (FIRST_DEPTH as u8 + number).min(MOST_DEPTH as u8);
        assert_eq!(ask(&ahead, number), Vec::from_iter(number + 1..=number + depth));
    }
}

#[test]
fn wrong_guesses_stop_until_the_order_is_known_again() {
    let folder = private_folder();
    let ahead = after(folder.path(), 0..100);
    assert_eq!(ask(&ahead, 0).len(), FIRST_DEPTH);
    let open: Vec<_> = ahead.state.lock().open.iter().map(Arc::downgrade).collect();
    assert!([50, 30, 70].iter().all(|&number| ask(&ahead, number).is_empty()));
    assert!(ahead.pool.drain(std::time::Duration::from_secs(600)));
    assert!(open.iter().all(|guess| guess.upgrade().is_none()));
    assert_eq!([ask(&ahead, 71), ask(&ahead, 72)], [vec![72], vec![73, 74]]);
}

#[test]
fn a_run_that_skips_a_program_keeps_the_later_guesses() {
    let folder = private_folder();
    let ahead = after(folder.path(), 0..4);
    ask(&ahead, 0);
    let Arrival { guess, newly_after } = ahead.arrive(&digest(2));
    assert_eq!((guess.unwrap().digest, newly_after), (digest(2), Some(digest(0))));
    let Arrival { guess, newly_after } = ahead.arrive(&digest(3));
    assert_eq!((guess.unwrap().digest, newly_after), (digest(3), None));
}

#[test]
fn guessing_ends_at_a_loop() {
    for run in [[0, 1, 2, 1], [0, 1, 2, 0]] {
        assert_eq!(ask(&after(private_folder().path(), run), 0), [1, 2]);
    }
}

#[test]
fn guessing_ends_at_an_entry_that_is_gone_or_too_large() {
    let too_large = |path: &Path| std::fs::File::create(path)?.set_len(MOST_BYTES);
    for spoil in [too_large, |path: &Path| std::fs::remove_file(path)] {
        let folder = private_folder();
        let ahead = Ahead { mappings: None, ..after(folder.path(), 0..4) };
        spoil(&ahead.disk.path(&digest(2))).unwrap();
        assert_eq!(ask(&ahead, 0), [1]);
    }
}

#[test]
fn nothing_is_guessed_when_mappings_are_short() {
    let folder = private_folder();
    let ahead = Ahead { mappings: Some(Mappings::new(8)), ..after(folder.path(), 0..4) };
    assert!(ask(&ahead, 0).is_empty());
}
