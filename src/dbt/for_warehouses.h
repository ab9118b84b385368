#pragma once

#include "warehouse/user_dbt.h"

extern const UserDbt dbt_for_warehouses;
