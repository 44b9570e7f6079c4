//! Shares encoded textures among the models of a batch, and with other runs through the cache.

use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::background::Background;
use super::key::{Key, Scope};
use super::{Encoded, Footprint, OpenCache, Recipe, Usage, decode};
use crate::error::{Fallible, Locate};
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

    /// The texture from memory or from the cache.
    fn find(&self, key: Key, recipe: Recipe) -> Option<Mips> {
        let in_memory = self.lock().in_memory.iter().find(|kept| kept.0 == key).map(|kept| kept.1.clone());
        in_memory.map(Arc::unwrap_or_clone).or_else(|| {
            self.cache
                .as_ref()?
                .read(key, &recipe.mip_lengths())
                .inspect(|mips| self.keep_in_memory(key, mips))
        })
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
            Key::new(image, Recipe::new(image, *usage, settings))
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
    pub fn encode(
        &self,
        image: &Image,
        usage: Usage,
        footprint: &Footprint,
        settings: &Settings,
    ) -> Fallible<Encoded> {
        let recipe = Recipe::new(image, usage, settings);
        let key = Key::new(image, recipe);
        let mips = self.find_or_encode(image, recipe, footprint, key)?;
        self.store.lock().made.insert(key);
        self.release(key);
        Ok(Encoded { format: recipe.format, size: recipe.size, mips })
    }

    /// Only the pixels tell a texture's scope. But an entry in `Scope::Any`, or in the footprint's own, proves that
    /// the scope is right, so these are tried before the image is decoded.
    fn find_or_encode(
        &self,
        image: &Image,
        recipe: Recipe,
        footprint: &Footprint,
        key: Key,
    ) -> Fallible<Mips> {
        let find = |scope: Scope| self.store.find(key.in_scope(scope), recipe);
        let own_scope = || Scope::Footprint(footprint.digest());
        if let Some(mips) = find(Scope::Any).or_else(|| find(own_scope())) {
            return Ok(mips);
        }
        let pixels = decode(&image.bytes, image.size).at(|| &image.context)?;
        let background = Background::of(&pixels, recipe.alpha);
        let kept = background.and_then(|background| background.kept_texels(&pixels, footprint));
        let scope = match (background, &kept) {
            (None, _) => Scope::Any,
            (Some(_), Some(_)) => own_scope(),
            (Some(_), None) => match find(Scope::KeepingBackground) {
                Some(mips) => return Ok(mips),
                None => Scope::KeepingBackground,
            },
        };
        let (key, mips) = (key.in_scope(scope), recipe.encode(pixels, kept));
        self.encoded_count.fetch_add(1, Ordering::Relaxed);
        self.store.cache.iter().for_each(|cache| cache.write(key, &mips));
        self.store.keep_in_memory(key, &mips);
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
