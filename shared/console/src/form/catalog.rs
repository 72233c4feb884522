//! What a form offers to choose from: the names of definitions, and the folders of a file resource.

use maud::{Markup, html};
use waitpoint_engine::access::Permission;
use waitpoint_engine::definitions::Spec;
use waitpoint_engine::{Page, Result};
use waitpoint_http::Problem;
use waitpoint_validation::account::Account;
use waitpoint_validation::limits::PAGE_ITEMS;
use waitpoint_validation::list::Paging;
use waitpoint_validation::probe::{FileResource, FolderQuery};
use waitpoint_validation::source::EventSource;
use waitpoint_validation::task::Task;
use waitpoint_validation::{Json, Request, choice};

use super::field::path;
use super::{Draft, Field, Input};
use crate::visit::Visit;

choice! {
    pub enum Catalog {
        Approvers = "approvers",
        Tasks = "tasks",
        EventSources = "event-sources",
        FileResources = "file-resources",
    }
}

impl Catalog {
    /// The newest page of them, by name; any other can still be typed. Only an ADMIN may list them.
    pub async fn names(self, visit: &Visit<'_>) -> Result<Vec<String>> {
        match self {
            _ if !visit.may(Permission::Administer) => Ok(Vec::new()),
            Self::Approvers => names(visit, |it: &Account| it.enabled && it.can_approve).await,
            Self::Tasks => names(visit, |_: &Task| true).await,
            Self::EventSources => names(visit, |_: &EventSource| true).await,
            Self::FileResources => names(visit, |it: &FileResource| it.enabled).await,
        }
    }
}

async fn names<S: Spec>(visit: &Visit<'_>, usable: fn(&S) -> bool) -> Result<Vec<String>> {
    let found = visit.engine.definitions::<S>(&visit.caller, &Paging::largest()).await?.items;
    let mut names: Vec<_> =
        found.iter().filter(|one| usable(&one.spec)).map(|one| one.name.to_string()).collect();
    names.sort();
    Ok(names)
}

fn wanted(fields: &[Field], found: &mut Vec<Catalog>) {
    for field in fields {
        let catalog = match field.input {
            Input::Name(catalog) => Some(catalog),
            Input::Approvers => Some(Catalog::Approvers),
            _ => None,
        };
        found.extend(catalog.filter(|catalog| !found.contains(catalog)));
        wanted(field.inner(), found);
    }
}

pub struct Catalogs(Vec<(Catalog, Vec<String>)>);

impl Catalogs {
    pub async fn load(visit: &Visit<'_>, fields: &[Field]) -> Result<Self> {
        let mut catalogs = Vec::new();
        wanted(fields, &mut catalogs);
        let loading: Vec<_> = catalogs.iter().map(|catalog| catalog.names(visit)).collect();
        let names = futures::future::try_join_all(loading).await?;
        Ok(Self(catalogs.into_iter().zip(names).collect()))
    }

    pub fn names(&self, wanted: Catalog) -> &[String] {
        self.0.iter().find(|(catalog, _)| *catalog == wanted).map_or(&[], |(_, names)| names)
    }

    pub fn lists(&self) -> Markup {
        html! {
            @for (catalog, names) in &self.0 {
                datalist id=(catalog) { @for name in names { option value=(name) {} } }
            }
        }
    }
}

/// An open folder picker.
pub struct Browsing {
    pub input: String,
    /// The folder that it is in, and those inside it.
    pub found: std::result::Result<(String, Page<String>), Problem>,
}

impl Browsing {
    /// `resource` is the key of the sibling field that names the file resource.
    pub async fn open(visit: &Visit<'_>, draft: &Draft, input: &str, resource: &str) -> Self {
        let object = input.rsplit_once('.').unwrap_or_default().0;
        let resource = draft.get(&path(object, resource));
        let list = async {
            if resource.is_empty() {
                let advice = "choose a file resource first".to_owned();
                return Err(waitpoint_engine::Error::NotFound(advice));
            }
            let query = serde_json::json!({"path": draft.get(input), "limit": PAGE_ITEMS});
            let query = FolderQuery::from_json(&Json::of(&query))?;
            let folders = visit.engine.folders(&visit.caller, resource, &query).await?;
            Ok((query.folder.to_string(), folders))
        };
        let found = list.await.map_err(Problem::from);
        found.as_ref().err().inspect(|problem| problem.log(visit.call.request_id));
        Self { input: input.to_owned(), found }
    }
}
