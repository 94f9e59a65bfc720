use std::os::unix::fs::PermissionsExt;

use super::*;

fn open(folder: &Path, limit: u64) -> DiskCache {
    DiskCache::open(folder, limit, false, "plugin").unwrap()
}

/// A temporary folder that is private whatever the umask.
pub fn private_folder() -> tempfile::TempDir {
    tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir().unwrap()
}

fn digest(number: u8) -> Hash {
    blake3::hash(&[number])
}

fn path(cache: &DiskCache, number: u8) -> PathBuf {
    cache.path(&digest(number))
}

fn age(path: &Path, hours: u64) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(hours * 3600)).unwrap();
}

#[test]
fn an_entry_belongs_to_its_text_and_its_plugin() {
    let folder = private_folder();
    open(folder.path(), 1000).store(&digest(1), b"code");
    let cache = open(folder.path(), 1000);
    assert_eq!(cache.load(&digest(1)).unwrap(), b"code");
    assert_eq!(DiskCache::open(folder.path(), 1000, false, "newer plugin").unwrap().load(&digest(1)), None);
    fs::copy(path(&cache, 1), path(&cache, 2)).unwrap();
    assert_eq!(cache.load(&digest(2)), None);
}

#[test]
fn any_flipped_bit_or_truncation_is_a_miss() {
    let folder = private_folder();
    let cache = open(folder.path(), 1000);
    cache.store(&digest(1), b"code");
    let intact = fs::read(path(&cache, 1)).unwrap();
    for at in 0..intact.len() {
        let mut flipped = intact.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped, &intact[..at]] {
            fs::write(path(&cache, 1), damaged).unwrap();
            assert_eq!(cache.load(&digest(1)), None);
        }
    }
    cache.store(&digest(1), b"code");
    assert_eq!(cache.load(&digest(1)).unwrap(), b"code");
}

#[test]
fn eviction_takes_the_longest_unused_entry_and_nothing_of_the_users() {
    let folder = private_folder();
    let cache = open(folder.path(), 3600);
    let [notes, abandoned, unfinished] =
        ["notes.program".to_owned(), format!("{UNFINISHED}a"), format!("{UNFINISHED}b")]
            .map(|it| folder.path().join(it));
    for (file, hours) in [(&notes, 99), (&abandoned, 2), (&unfinished, 0)] {
        fs::write(file, "text").unwrap();
        age(file, hours);
    }
    for number in 0..3 {
        cache.store(&digest(number), &[number; 1000]);
        age(&path(&cache, number), 9 - u64::from(number));
    }
    cache.load(&digest(0)).unwrap();
    cache.store(&digest(3), &[3; 1000]);
    cache.store(&digest(4), &[4; 4000]);
    assert_eq!([0, 1, 2, 3, 4].map(|number| path(&cache, number).exists()), [true, false, true, true, false]);
    assert_eq!([notes, abandoned, unfinished].map(|file| file.exists()), [true, false, true]);
}

#[test]
fn caches_that_share_a_folder_see_whole_entries_or_none() {
    let folder = private_folder();
    let work = |start: u8| {
        let cache = open(folder.path(), 100_000);
        for number in (start..start + 100).map(|step| step % 16) {
            cache.write(cache.entry(&digest(number)), &[number; 10_000]).unwrap();
            let other = (number + 15) % 16;
            match cache.read(&path(&cache, other), &cache.entry(&digest(other)).0) {
                Ok((_, executable)) => assert!(executable == [other; 10_000]),
                Err(cause) => assert_eq!(cause.kind(), io::ErrorKind::NotFound),
            }
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|start| drop(scope.spawn(move || work(start)))));
    open(folder.path(), 100_000).store(&digest(99), b"");
    let total: u64 = fs::read_dir(folder.path()).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(total <= 100_000, "{total}");
}

#[test]
fn what_others_can_write_is_refused_unless_asked_for() {
    let parent = private_folder();
    let folder = parent.path().join("new");
    let cache = open(&folder, 1000);
    cache.store(&digest(1), b"code");
    assert_eq!([&folder, &path(&cache, 1)].map(|it| it.metadata().unwrap().mode() & 0o777), [0o700, 0o600]);
    fs::set_permissions(path(&cache, 1), fs::Permissions::from_mode(0o666)).unwrap();
    assert_eq!(cache.load(&digest(1)), None);
    for mode in [0o770, 0o1777] {
        fs::set_permissions(&folder, fs::Permissions::from_mode(mode)).unwrap();
        let refusal = DiskCache::open(&folder, 1000, false, "plugin").err().unwrap();
        assert!(refusal.to_string().contains("other users can write"));
        assert_eq!(DiskCache::open(&folder, 1000, true, "plugin").unwrap().load(&digest(1)).unwrap(), b"code");
    }
}

#[test]
fn a_failed_write_leaves_nothing_and_a_deleted_folder_comes_back() {
    let parent = private_folder();
    let cache = open(&parent.path().join("cache"), 100_000);
    fs::create_dir(path(&cache, 1)).unwrap();
    cache.store(&digest(1), b"code");
    assert_eq!(cache.load(&digest(1)), None);
    assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    fs::remove_dir_all(&cache.folder).unwrap();
    cache.store(&digest(1), b"code");
    assert_eq!(cache.load(&digest(1)).unwrap(), b"code");
}

#[test]
fn sizes_take_units() {
    for (text, bytes) in [("0", 0), ("123", 123), ("4k", 4096), ("500 MB", 500 << 20), ("1.5GiB", 3 << 29)] {
        assert_eq!(parse_size("TORCHTPU_CACHE_SIZE", text).unwrap(), bytes);
    }
    for text in ["-1", "G", "2X", "1e3", "1.2.3", "lots", "2 gigs"] {
        assert!(
            parse_size("TORCHTPU_CACHE_SIZE", text).unwrap_err().message().contains("TORCHTPU_CACHE_SIZE"),
            "{text}"
        );
    }
}

#[test]
fn the_folder_is_the_one_given_or_under_the_users_caches() {
    let with = |set: &[(&str, &str)]| folder(|name| set.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()));
    let home = ("HOME", "/home");
    assert_eq!(with(&[]), None);
    assert_eq!(with(&[home, ("XDG_CACHE_HOME", "relative")]), Some("/home/.cache/torchtpu/programs".into()));
    assert_eq!(with(&[home, ("XDG_CACHE_HOME", "/caches")]), Some("/caches/torchtpu/programs".into()));
    assert_eq!(with(&[home, ("TORCHTPU_CACHE_DIR", "here")]), Some("here".into()));
    assert_eq!(with(&[home, ("TORCHTPU_CACHE_DIR", "~/there")]), Some("/home/there".into()));
}

#[test]
fn a_note_is_checked_and_evicted_like_an_entry_but_is_no_program() {
    let folder = private_folder();
    let cache = open(folder.path(), 1000);
    let note = |number| folder.path().join(cache.note(&digest(number)).1);
    cache.store_follower(&digest(1), &digest(2));
    assert_eq!(cache.follower(&digest(1)), Some(digest(2)));
    fs::copy(note(1), note(2)).unwrap();
    fs::write(note(1), b"damaged").unwrap();
    assert_eq!([1, 2, 3].map(|number| cache.follower(&digest(number))), [None; 3]);

    let contents = Contents::of(folder.path()).unwrap();
    assert_eq!((contents.programs, contents.bytes()), (0, 64 + 7));
    contents.prune(0);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_peek_does_not_save_an_entry_from_eviction() {
    let folder = private_folder();
    let cache = open(folder.path(), 1000);
    cache.store(&digest(1), b"code");
    age(&path(&cache, 1), 2);
    let last_use = || path(&cache, 1).metadata().unwrap().modified().unwrap();
    let before = last_use();
    assert_eq!((cache.peek(&digest(1)).unwrap(), last_use()), (b"code".to_vec(), before));
}
