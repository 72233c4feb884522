//! The contract of the store port. Every case runs on both adapters.

mod dynoxide;
mod feed;
mod reads;
mod writes;

use std::ops::Deref;
use std::sync::Arc;

use tempfile::TempDir;
use waitpoint_aws::DynamoStore;
use waitpoint_embedded::EmbeddedStore;
use waitpoint_engine::ports::{Change, Condition, Item, Key, Outcome, Store, Write};

use self::dynoxide::Dynoxide;

/// An empty store.
pub enum Subject {
    Embedded { store: Arc<EmbeddedStore>, _directory: TempDir },
    Dynamo(DynamoStore, Dynoxide),
}

impl Subject {
    async fn embedded() -> Self {
        let directory = TempDir::new().unwrap();
        let store = EmbeddedStore::open(directory.path()).unwrap();
        Self::Embedded { store, _directory: directory }
    }

    async fn dynamo() -> Self {
        let server = Dynoxide::start().await;
        Self::Dynamo(server.store(), server)
    }

    /// The whole change feed. It can be asked for once.
    async fn feed(&self) -> Vec<Change> {
        self.sync().await.unwrap();
        match self {
            Self::Embedded { store, .. } => {
                store.take_changes(usize::MAX).into_iter().map(|record| record.change).collect()
            }
            Self::Dynamo(_, server) => server.feed().await,
        }
    }

    async fn one(&self, key: &Key) -> Option<Item> {
        let mut found = self.get(std::slice::from_ref(key)).await.unwrap();
        assert_eq!(found.len(), 1);
        found.remove(0)
    }

    async fn put(&self, item: &Item, condition: Condition) -> Outcome {
        self.write(vec![Write::Put(item.clone(), condition)]).await.unwrap()
    }

    async fn delete(&self, key: &Key, condition: Condition) -> Outcome {
        self.write(vec![Write::Delete(key.clone(), condition)]).await.unwrap()
    }

    async fn fill(&self, items: impl IntoIterator<Item = Item>) {
        self.apply(items.into_iter().collect(), Vec::new()).await.unwrap();
    }
}

impl Deref for Subject {
    type Target = dyn Store;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Embedded { store, .. } => &**store,
            Self::Dynamo(store, _) => store,
        }
    }
}

/// Turns each case into a test for each adapter.
macro_rules! on_both {
    ($($case:ident),+ $(,)?) => {
        $crate::store::on_both!(@on embedded: $($case)+);
        $crate::store::on_both!(@on dynamo: $($case)+);
    };
    (@on $adapter:ident: $($case:ident)+) => {
        mod $adapter {$(
            #[tokio::test]
            async fn $case() {
                super::$case($crate::store::Subject::$adapter().await).await;
            }
        )+}
    };
}
pub(crate) use on_both;
