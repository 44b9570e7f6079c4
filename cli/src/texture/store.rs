//! Shares encoded textures among the models of a batch, and with other runs through the cache.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::{Encoded, Key, OpenCache, Recipe, Usage};
use crate::error::Fallible;
use crate::{Image, Model, Settings};

type Mips = Vec<Vec<u8>>;

/// The default keeps nothing.
#[derive(Default)]
pub(crate) struct TextureStore {
    cache: Option<OpenCache>,
    /// The most bytes of textures to keep in memory.
    memory_limit: u64,
    state: Mutex<State>,
    claims_changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The textures that some model is about to make for the first time.
    claimed: HashSet<Key>,
    made: HashSet<Key>,
    /// Oldest first.
    in_memory: VecDeque<(Key, Arc<Mips>)>,
    bytes_in_memory: u64,
}

/// One model's access to the store.
pub(crate) struct TextureEncoder<'a> {
    store: &'a TextureStore,
    claims: Mutex<HashSet<Key>>,
    encoded_count: AtomicUsize,
}

impl TextureStore {
    pub fn new(cache: Option<OpenCache>, memory_limit: u64) -> Self {
        Self { cache, memory_limit, state: Mutex::default(), claims_changed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn encoder(&self) -> TextureEncoder<'_> {
        TextureEncoder { store: self, claims: Mutex::default(), encoded_count: AtomicUsize::new(0) }
    }

    fn keep_in_memory(&self, key: Key, mips: &Mips) {
        let length = |mips: &Mips| mips.iter().map(Vec::len).sum::<usize>() as u64;
        if length(mips) > self.memory_limit {
            return;
        }
        let (copy, mut state) = (Arc::new(mips.clone()), self.lock());
        state.bytes_in_memory += length(mips);
        state.in_memory.push_back((key, copy));
        while state.bytes_in_memory > self.memory_limit
            && let Some((_, oldest)) = state.in_memory.pop_front()
        {
            state.bytes_in_memory -= length(&oldest);
        }
    }

    /// Brings the cache within its bound, if the batch has used it.
    pub fn close(self) {
        if let Some(cache) = self.cache.as_ref().filter(|_| !self.lock().made.is_empty()) {
            cache.trim();
        }
    }
}

impl TextureEncoder<'_> {
    /// Waits while other models are making any of this one's textures, and claims those that none has made yet.
    ///
    /// Call it outside the thread pool. A thread of the pool can take up this model in the middle of the very
    /// encoding that it would wait for.
    pub fn claim(&self, model: &Model, settings: &Settings) {
        let key = |usage: &Usage| {
            let image = &model.images[usage.image];
            Recipe::new(image, *usage, settings).key(image)
        };
        let mut keys: HashSet<Key> = super::plan(&mut model.materials.clone()).iter().map(key).collect();
        let waiting = self
            .store
            .claims_changed
            .wait_while(self.store.lock(), |state| !state.claimed.is_disjoint(&keys));
        let mut state = waiting.unwrap_or_else(PoisonError::into_inner);
        keys.retain(|key| !state.made.contains(key));
        state.claimed.extend(&keys);
        drop(state);
        self.claims().extend(keys);
    }

    fn claims(&self) -> MutexGuard<'_, HashSet<Key>> {
        self.claims.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn release(&self, key: Key) {
        if self.claims().remove(&key) {
            self.store.lock().claimed.remove(&key);
            self.store.claims_changed.notify_all();
        }
    }

    /// The texture from memory, from the cache, or else from the image.
    pub fn encode(&self, image: &Image, usage: Usage, settings: &Settings) -> Fallible<Encoded> {
        let recipe = Recipe::new(image, usage, settings);
        let key = recipe.key(image);
        let in_memory =
            self.store.lock().in_memory.iter().find(|kept| kept.0 == key).map(|kept| kept.1.clone());
        let mips = match in_memory {
            Some(mips) => Mips::clone(&mips),
            None => self
                .read_or_encode(image, recipe, key)
                .inspect(|mips| self.store.keep_in_memory(key, mips))?,
        };
        self.store.lock().made.insert(key);
        self.release(key);
        Ok(Encoded { format: recipe.format, size: recipe.size, mips })
    }

    fn read_or_encode(&self, image: &Image, recipe: Recipe, key: Key) -> Fallible<Mips> {
        let cache = self.store.cache.as_ref();
        if let Some(mips) = cache.and_then(|cache| cache.read(key, &recipe.mip_lengths())) {
            return Ok(mips);
        }
        let mips = recipe.encode(image)?;
        self.encoded_count.fetch_add(1, Ordering::Relaxed);
        cache.inspect(|cache| cache.write(key, &mips));
        Ok(mips)
    }

    /// How many textures it had to encode.
    pub fn encoded_count(&self) -> usize {
        self.encoded_count.load(Ordering::Relaxed)
    }
}

/// A model that fails lets the next one try.
impl Drop for TextureEncoder<'_> {
    fn drop(&mut self) {
        let unmade = self.claims().clone();
        unmade.into_iter().for_each(|key| self.release(key));
    }
}
