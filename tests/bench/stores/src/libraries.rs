//! Each library as one ordered table, with a sync at the end of every group of writes.

use std::hint::black_box;
use std::path::Path;

use anyhow::Result;
use redb::ReadableTable;
use rusqlite::OptionalExtension;

pub trait Table {
    fn get(&mut self, key: &str) -> Result<()>;
    fn first(&mut self, prefix: &str) -> Result<()>;
    fn put(&mut self, key: &str, value: &[u8]) -> Result<()>;
    fn delete(&mut self, key: &str) -> Result<()>;
}

pub type Work<'a> = &'a mut dyn FnMut(&mut dyn Table) -> Result<()>;

pub trait Library {
    fn group(&mut self, work: Work) -> Result<()>;
}

pub struct Fjall(fjall::Database, fjall::Keyspace);

impl Fjall {
    pub fn open(path: &Path) -> Result<Self> {
        let database = fjall::Database::builder(path).manual_journal_persist(true).open()?;
        let options = || {
            fjall::KeyspaceCreateOptions::default()
                .manual_journal_persist(true)
                .max_memtable_size(8 << 20)
        };
        let table = database.keyspace("items", options)?;
        Ok(Self(database, table))
    }
}

impl Library for Fjall {
    fn group(&mut self, work: Work) -> Result<()> {
        work(&mut self.1)?;
        Ok(self.0.persist(fjall::PersistMode::SyncData)?)
    }
}

impl Table for fjall::Keyspace {
    fn get(&mut self, key: &str) -> Result<()> {
        black_box(Self::get(self, key)?);
        Ok(())
    }
    fn first(&mut self, prefix: &str) -> Result<()> {
        black_box(self.prefix(prefix).next().map(fjall::Guard::into_inner).transpose()?);
        Ok(())
    }
    fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        Ok(self.insert(key, value)?)
    }
    fn delete(&mut self, key: &str) -> Result<()> {
        Ok(self.remove(key)?)
    }
}

pub struct Sqlite(rusqlite::Connection);

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = rusqlite::Connection::open(path)?;
        connection.execute_batch(
            "PRAGMA locking_mode=EXCLUSIVE; PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL;
             PRAGMA cache_size=-32768; CREATE TABLE items (k TEXT PRIMARY KEY, v BLOB) WITHOUT ROWID",
        )?;
        Ok(Self(connection))
    }
}

impl Library for Sqlite {
    fn group(&mut self, work: Work) -> Result<()> {
        self.0.execute_batch("BEGIN")?;
        work(&mut self.0)?;
        Ok(self.0.execute_batch("COMMIT")?)
    }
}

impl Table for rusqlite::Connection {
    fn get(&mut self, key: &str) -> Result<()> {
        let mut select = self.prepare_cached("SELECT v FROM items WHERE k = ?")?;
        black_box(select.query_row([key], |row| row.get::<_, Vec<u8>>(0)).optional()?);
        Ok(())
    }
    fn first(&mut self, prefix: &str) -> Result<()> {
        let mut select =
            self.prepare_cached("SELECT v FROM items WHERE k > ?1 AND k < ?1 || '~'")?;
        black_box(select.query_row([prefix], |row| row.get::<_, Vec<u8>>(0)).optional()?);
        Ok(())
    }
    fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        self.prepare_cached("REPLACE INTO items VALUES (?, ?)")?.execute((key, value))?;
        Ok(())
    }
    fn delete(&mut self, key: &str) -> Result<()> {
        self.prepare_cached("DELETE FROM items WHERE k = ?")?.execute([key])?;
        Ok(())
    }
}

pub struct Redb(redb::Database);

impl Redb {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self(redb::Database::builder().set_cache_size(32 << 20).create(path)?))
    }
}

impl Library for Redb {
    fn group(&mut self, work: Work) -> Result<()> {
        let transaction = self.0.begin_write()?;
        work(&mut transaction.open_table(redb::TableDefinition::<&str, &[u8]>::new("items"))?)?;
        Ok(transaction.commit()?)
    }
}

impl Table for redb::Table<'_, &str, &[u8]> {
    fn get(&mut self, key: &str) -> Result<()> {
        black_box(ReadableTable::get(self, key)?);
        Ok(())
    }
    fn first(&mut self, prefix: &str) -> Result<()> {
        black_box(self.range(prefix..format!("{prefix}~").as_str())?.next().transpose()?);
        Ok(())
    }
    fn put(&mut self, key: &str, value: &[u8]) -> Result<()> {
        self.insert(key, value)?;
        Ok(())
    }
    fn delete(&mut self, key: &str) -> Result<()> {
        self.remove(key)?;
        Ok(())
    }
}
