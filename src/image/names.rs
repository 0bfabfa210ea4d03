//! Names for images. Each name has one file, which lists what it means and what it has meant.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Error, Store,
    store::{Folder, list, or_missing, sync_folder},
};
use crate::model::{Digest, ImageRef, Name};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Named {
    pub name: ImageRef,
    pub image: Digest,
    /// Where the image came from, in the words of whoever named it.
    pub origin: String,
    pub created: Timestamp,
    pub deleted: Option<Timestamp>,
}

impl Store {
    /// Names an image. Another image that had the name counts as deleted now.
    pub fn set_name(&self, name: &ImageRef, image: Digest, origin: &str) -> Result<(), Error> {
        let now = Timestamp::now();
        self.edit_name(name, |history| {
            self.open_manifest(image)?;
            history.retain(|named| named.image != image);
            mark_deleted(history, now);
            history.push(Named {
                name: name.clone(),
                image,
                origin: origin.into(),
                created: now,
                deleted: None,
            });
            Ok(())
        })
    }

    /// What a name means now.
    pub fn lookup(&self, name: &ImageRef) -> Result<Option<Named>, Error> {
        Ok(read_history(&self.name_path(name))?.pop().filter(|named| named.deleted.is_none()))
    }

    /// Marks a name as deleted. The data stays, and the first time of deletion counts.
    pub fn delete(&self, name: &ImageRef, now: Timestamp) -> Result<(), Error> {
        self.edit_name(name, |history| {
            mark_deleted(history, now);
            Ok(())
        })
    }

    /// Brings back the image that last had this name.
    pub fn recover(&self, name: &ImageRef) -> Result<Named, Error> {
        self.edit_name(name, |history| {
            let last = history.last_mut().filter(|named| named.deleted.is_some());
            let named = last.ok_or_else(|| Error::NotFound(format!("deleted image named {name}")))?;
            self.open_manifest(named.image)?;
            named.deleted = None;
            Ok(named.clone())
        })
    }

    /// Drops a name and its past at once. Nothing can be recovered from it.
    pub fn forget(&self, name: &ImageRef) -> Result<(), Error> {
        self.edit_name(name, |history| {
            history.clear();
            Ok(())
        })
    }

    /// Every name in order, with the deleted images that are not yet collected.
    pub fn names(&self) -> Result<Vec<Named>, Error> {
        names_under(&list(&self.folder(Folder::Names))?)
    }

    /// The same for one project.
    pub fn names_in(&self, namespace: &Name) -> Result<Vec<Named>, Error> {
        names_under(&[self.path(Folder::Names, namespace)])
    }

    fn project_path(&self, name: &ImageRef) -> PathBuf {
        self.path(Folder::Names, name.namespace.as_ref().map_or("_", Name::as_str))
    }

    fn name_path(&self, name: &ImageRef) -> PathBuf {
        self.project_path(name).join(name.name.as_str())
    }

    fn edit_name<T>(
        &self,
        name: &ImageRef,
        edit: impl FnOnce(&mut Vec<Named>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let _no_collection = self.lock(Folder::Packs, File::lock_shared)?;
        let _no_other_edit = self.lock(Folder::Names, File::lock)?;
        self.edit_history(name, edit)
    }

    /// The caller keeps other edits out.
    pub(super) fn edit_history<T>(
        &self,
        name: &ImageRef,
        edit: impl FnOnce(&mut Vec<Named>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (project, path) = (self.project_path(name), self.name_path(name));
        let before = read_history(&path)?;
        let mut history = before.clone();
        let outcome = edit(&mut history)?;
        if history == before {
            return Ok(outcome);
        }
        if history.is_empty() {
            fs::remove_file(&path).map_err(Error::at(&path))?;
        } else {
            fs::create_dir_all(&project).map_err(Error::at(&project))?;
            self.sync(Folder::Names)?;
            self.put(&path, &[format!("{:#}\n", serde_json::json!(history)).as_bytes()])?;
        }
        sync_folder(&project).map(|()| outcome)
    }
}

fn names_under(projects: &[PathBuf]) -> Result<Vec<Named>, Error> {
    let mut all = Vec::new();
    for project in projects {
        for path in list(project)? {
            all.extend(read_history(&path)?);
        }
    }
    all.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(all)
}

fn mark_deleted(history: &mut [Named], now: Timestamp) {
    for named in history {
        named.deleted.get_or_insert(now);
    }
}

fn read_history(path: &Path) -> Result<Vec<Named>, Error> {
    or_missing(fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)), path)
}
