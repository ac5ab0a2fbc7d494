//! Where the cluster and its socket live, and who owns them.

use std::fs::{self, DirBuilder, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use nix::unistd::{Uid, User};

use super::{Error, at};

/// A socket's whole path may have about 100 bytes, and Postgres adds 14 to its folder's.
const MAX_SOCKET_FOLDER_BYTES: usize = 85;
/// For root's clusters whose data folder no other user can reach.
const SHARED_ROOT: &str = "/var/lib/proxium-clusters";

#[derive(Debug)]
pub(super) struct Folders {
    /// Holds the data folder and the log.
    pub(super) home: PathBuf,
    pub(super) sockets: PathBuf,
    /// Who runs the server, if not the present user.
    pub(super) user: Option<User>,
}

impl Folders {
    pub(super) fn prepare(data_dir: &Path) -> Result<Self, Error> {
        let data_dir = data_dir.canonicalize().map_err(at(data_dir))?;
        let link = data_dir.join("postgres");
        let user = Uid::effective().is_root().then(unprivileged_user).transpose()?;
        if user.is_some() {
            open_a_way(&data_dir, &link)?;
        }
        let home = fs::read_link(&link).unwrap_or(link);
        make_private(&home, user.as_ref())?;
        let mut sockets = home.clone();
        // libpq reads a comma as a list of hosts.
        if home.as_os_str().len() > MAX_SOCKET_FOLDER_BYTES
            || home.to_string_lossy().contains([',', '"'])
        {
            sockets = format!(
                "/tmp/proxium-{}",
                hex::encode(&crate::digest(&home.to_string_lossy())[..8])
            )
            .into();
            make_private(&sockets, user.as_ref())?;
        }
        Ok(Self { home, sockets, user })
    }

    pub(super) fn data(&self) -> PathBuf {
        self.home.join("data")
    }
}

fn unprivileged_user() -> Result<User, Error> {
    ["postgres", "nobody"]
        .into_iter()
        .find_map(|name| User::from_name(name).ok().flatten())
        .ok_or(Error::NoUser)
}

/// Lets the server's user through the data folder. The folders above it are not Proxium's to open, so
/// behind a closed one, such as `/root`, the cluster lives elsewhere and `link` points there.
fn open_a_way(data_dir: &Path, link: &Path) -> Result<(), Error> {
    let mode = |folder: &Path| fs::metadata(folder).map_or(0, |metadata| metadata.mode());
    if data_dir.ancestors().skip(1).all(|folder| mode(folder) & 0o001 != 0) {
        return fs::set_permissions(data_dir, Permissions::from_mode(mode(data_dir) | 0o001))
            .map_err(at(data_dir));
    }
    if link.symlink_metadata().is_err() {
        let root = Path::new(SHARED_ROOT);
        fs::create_dir_all(root)
            .and_then(|()| fs::set_permissions(root, Permissions::from_mode(0o711)))
            .map_err(at(root))?;
        let home = root.join(uuid::Uuid::new_v4().simple().to_string());
        tracing::info!(
            "Postgres cannot reach {}, so its files are in {}",
            data_dir.display(),
            home.display()
        );
        std::os::unix::fs::symlink(home, link).map_err(at(link))?;
    }
    Ok(())
}

/// The folder is all that guards the socket, so one that someone else made is refused.
fn make_private(folder: &Path, user: Option<&User>) -> Result<(), Error> {
    let owner = user.map_or(Uid::effective(), |user| user.uid).as_raw();
    if DirBuilder::new().mode(0o700).create(folder).is_ok() {
        std::os::unix::fs::chown(folder, Some(owner), user.map(|user| user.gid.as_raw()))
            .map_err(at(folder))?;
    }
    let metadata = folder.symlink_metadata().map_err(at(folder))?;
    if !metadata.is_dir() || metadata.uid() != owner {
        return Err(at(folder)(std::io::Error::other(format!(
            "this must be a folder of the user with id {owner}"
        ))));
    }
    fs::set_permissions(folder, Permissions::from_mode(0o700)).map_err(at(folder))
}
